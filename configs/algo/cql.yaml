# Conservative Q-learning. The form follows the data.
name: cql
_target_: {continuous: offrl.algos.cql.CQL, discrete: offrl.algos.discrete_q.DiscreteCQL}
size: auto
paper_steps: 1000000
cpu_steps: 20000
batch: {continuous: {published: 256, small: 128}, discrete: 64}
standardise: all
hidden: {continuous: {published: [256, 256, 256], small: [64, 64]}, discrete: [256, 256]}
lr: {continuous: {published: 3e-4, small: 1e-3}, discrete: 3e-4}
gamma: 0.99
tau: {continuous: {published: 0.005, small: 0.02}, discrete: 0.005}
alpha: {continuous: {published: 10.0, small: 2.0}, discrete: 1.0}
actor_hidden: {continuous: null}
actor_lr: {continuous: {published: 3e-5, small: 1e-3}}
critics: {continuous: 2}
samples: {continuous: {published: 10, small: 3}}
