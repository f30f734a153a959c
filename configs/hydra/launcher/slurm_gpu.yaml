# As slurm, with one GPU for each task.
defaults: [slurm, _self_]
gres: gpu:1
cpus_per_task: 8
