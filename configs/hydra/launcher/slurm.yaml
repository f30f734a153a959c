# SLURM through submitit. One array task is one fused population; one that reaches its time limit is requeued.
defaults: [submitit_slurm, _self_]
timeout_min: 240
max_num_timeout: 100
cpus_per_task: 4
array_parallelism: 64
