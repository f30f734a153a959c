# A Minari dataset by id, such as env.id=mujoco/hopper/medium-v0.
name: minari
_target_: offrl.pipeline.sources.Minari
id: null
url: https://huggingface.co/datasets/farama-minari
