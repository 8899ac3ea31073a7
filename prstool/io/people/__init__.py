"""Tables of people: their ids, traits, covariates and principal components."""
