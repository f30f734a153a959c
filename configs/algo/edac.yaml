# SAC with an ensemble of diversified critics. eta=0 gives SAC-N.
name: edac
_target_: offrl.algos.edac.EDAC
size: auto
paper_steps: 3000000
cpu_steps: 20000
batch: {published: 256, small: 128}
standardise: extreme
hidden: {published: [256, 256, 256], small: [64, 64]}
actor_hidden: null
critics: 10
lr: {published: 3e-4, small: 1e-3}
actor_lr: {published: 3e-4, small: 1e-3}
gamma: 0.99
tau: {published: 0.005, small: 0.02}
eta: 1.0
