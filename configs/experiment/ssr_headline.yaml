# SSR against one split on sepsis, with offrl's defaults.
name: ssr_headline
_target_: offrl.experiments.sepsis.Selectors
datasets: 20
patients: 1000
candidates: sepsis
ope: fqe
rank_by: cautious
methods: [ssr, one_split]
