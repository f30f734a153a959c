# Fitted Q evaluation. Null settings follow from the data and the device.
name: fqe
_target_: offrl.ope.fqe.FQE
critic: null       # table where observations repeat, otherwise neural
steps: null        # 50,000 on a GPU; 1,500 to 5,000 on a CPU
hidden: null       # [256, 256] on a GPU; on a CPU [128, 128], or [64, 64] for under 8 observations
batch: null        # 256; 32 for images on a CPU
lr: 1e-3
tau: null
gamma: null        # the value itself up to 200 steps; beyond that, a proxy discounted by 0.99
rows: null         # transitions used; on a CPU at most 200,000, or 20,000 for BCQ
bootstraps: null   # refits on resampled episodes, for an interval
pessimistic: true  # a table gives an untried action the worst logged outcome
