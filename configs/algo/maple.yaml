# A recurrent policy that adapts to whichever of 20 models it finds itself in.
defaults: [mopo_loose, _self_]
name: maple
_target_: offrl.algos.maple.MAPLE
batch: {published: 256, small: 40}  # segments
memory: {published: 128, small: 32}
context: {published: 16, small: 8}
remembers: true  # false is the ablation: the actor gets no context
largest_uncertainty: 20.0
remember_every: 4
model:
  members: 20
