# The tournament of FQE's critics, which any learner can enter. A proxy.
defaults: [bvft, fqe@critic, _self_]
name: bvft_ope
_target_: offrl.ope.own_critic.BVFTOverFQE
