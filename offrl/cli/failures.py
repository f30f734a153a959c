"""Which exceptions are messages for the user, and not bugs."""

import errno

from offrl.core.errors import InputError, OffrlError

_FULL = "Free some space and repeat the command; finished work is kept."
_REMEDIES = {errno.ENOSPC: _FULL, errno.EDQUOT: _FULL, errno.EFBIG: _FULL}


def explain_failure(error: BaseException) -> OffrlError | None:
    if isinstance(error, OffrlError):
        return error
    if isinstance(error, OSError) and error.errno:
        remedy = _REMEDIES.get(error.errno, "Check that path and its permissions, or give another root= or out=.")
        return InputError(f"{error.filename or 'A file'}: {error.strerror}. {remedy}")
    if isinstance(error, MemoryError) or "can't allocate memory" in str(error) or "out of memory" in str(error):
        return OffrlError("Out of memory. Use a smaller batch, network or dataset; finished work is kept.")
    return None
