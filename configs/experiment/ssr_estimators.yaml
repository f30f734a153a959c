# How SSR's choice depends on its estimator.
name: ssr_estimators
_target_: offrl.experiments.sepsis.Estimators
datasets: 8
patients: 1000
candidates: sepsis
ope: fqe
rank_by: cautious
estimators: [is, clipped_is, wis, pdis, cwpdis, dr, wdr, fqe]
