# aops_plus with a simulator or replay file. Without: ssr for `run`, ope for `select`.
name: auto
