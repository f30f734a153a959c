# Doubly robust, with cross-fitted FQE critics. Discrete actions.
defaults: [wis, fqe@critic, _self_]
name: dr
form: doubly_robust
normalise: false
critic: {pessimistic: false}
