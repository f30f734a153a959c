# The six-state chain of SSR's theorem.
name: chain
_target_: offrl.pipeline.sources.Chain
episodes: 200
prizes: 3  # episodes that reach the prize
seed: 0
