# Retraining on everything, against keeping the policy of half the data.
name: ssr_retraining
_target_: offrl.experiments.sepsis.Retraining
datasets: 20
patients: 1000
candidates: sepsis
ope: fqe
rank_by: cautious
