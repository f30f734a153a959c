# The number of splits against the size of the data.
name: ssr_repeats
_target_: offrl.experiments.sepsis.Repeats
datasets: 8
patients: 1000
candidates: tabular
ope: fqe
rank_by: cautious
sizes: [200, 1000, 5000]
repeats: [1, 2, 5]
