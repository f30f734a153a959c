# How estimates and trained policies vary over ten partitions.
name: ssr_partitions
_target_: offrl.experiments.sepsis.Partitions
datasets: 4
patients: 1000
candidates: tabular
ope: wis
rank_by: value
partitions: 10
