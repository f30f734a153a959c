# A-ops' comparison on three Atari games, with 200 policies each, for a GPU.
defaults: [aops_pixels, _self_]
name: aops_pixels_full
tasks: [{name: atari-pong, train_steps: 1000000}, {name: atari-breakout, train_steps: 1000000},
        {name: atari-seaquest, train_steps: 1000000}]
candidates:
  families:
    bc: {set: &large {steps: 500000, hidden: [512], lr: 6.25e-5}}
    bcq: {set: *large}
    cql: {set: *large}
ope: {name: fqe, hidden: [512], steps: 50000, batch: 32, rows: null}
returns: 20
