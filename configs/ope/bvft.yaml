# Minus the loss in a tournament of the learners' own critics. A proxy.
name: bvft
_target_: offrl.ope.own_critic.BVFT
rows: 5000
resolutions: [0.02, 0.05, 0.1, 0.2, 0.5]
