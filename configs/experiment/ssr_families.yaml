# The paper's grid and rule, by family of learner.
name: ssr_families
_target_: offrl.experiments.sepsis.Families
datasets: 1
patients: 1000
candidates: sepsis_paper
ope: wis
rank_by: value
