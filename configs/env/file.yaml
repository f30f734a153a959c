# Your own logs: CSV, TSV, Parquet, xlsx, npz, hdf5, or a folder.
name: file
_target_: offrl.pipeline.sources.File
path: null
gym_id: null       # attaches a simulator
physics: auto      # for D4RL's robots: d4rl, stock, or whichever fits the logs
action_type: null  # discrete or continuous
horizon: null      # the task's step limit
stack: null        # images: frames that a policy sees at once; by default the simulator's, or 1
discount: 1.0      # of the value, not of any learner
columns:
  episode: null
  step: null
  action: null       # one name, or a list
  reward: null
  terminal: null
  timeout: null
  propensity: null
  observation: null  # the only columns to observe; by default all that have no role
  ignore: null
