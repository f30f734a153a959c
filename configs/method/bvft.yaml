# The winner of a tournament of the learners' own critics.
defaults: [ope, _self_]
name: bvft
ope: bvft
