# Every continuous learner on mixed-quality Pendulum logs, with default settings.
name: scores_pendulum
_target_: offrl.experiments.scores.Scores
tasks: [pendulum]
learners: [bc, td3_bc, rebrac, {name: iql, steps: 15000}, awac, cql, edac, bcq, bear, brac_v, mopo, mopo_loose, maple,
           {name: maple_200, steps: 2500}, sac, ddpg]
steps: 10000
seeds: 2
episodes: 50
