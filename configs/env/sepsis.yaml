# Simulated sepsis patients under the logging policy of SSR. True values are exact.
name: sepsis
_target_: offrl.pipeline.sources.Sepsis
patients: 1000
full_state: false  # true shows diabetes and glucose too: the MDP
seed: 0            # of the logs
