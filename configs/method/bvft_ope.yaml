# The winner of a tournament of FQE's critics.
defaults: [ope, _self_]
name: bvft_ope
ope: bvft_ope
