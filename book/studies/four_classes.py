# %% [markdown]
# # Four simulated classes: does PCA find caste genes among more than two groups?
#
# These data are simulated, in the design of the paper's second wasp study: expression alone, in queens, workers,
# foundresses and callows (newly emerged adults). In the genes that we planted, the last two lie between queens and
# workers. PCA sees all four classes, and the test of each gene compares queens with workers.
