library(testthat)
library(swimpy)

test_check("swimpy")
