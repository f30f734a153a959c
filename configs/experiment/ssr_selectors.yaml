# Every offline selector on sepsis.
defaults: [ssr_headline, _self_]
name: ssr_selectors
datasets: 10
candidates: tabular
methods: [ssr, one_split, bca, cv, nested_cv, ope, td_error, q_value, q_peak, bvft, bvft_ope]
