# K-fold cross-validation; repeats is K.
defaults: [ssr, _self_]
name: cv
scheme: folds
