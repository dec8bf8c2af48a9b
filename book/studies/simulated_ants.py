# %% [markdown]
# # Simulated ants: which genes set queens apart from workers?
#
# These data are simulated, in the design of the paper's ant, *Dinoponera quadriceps*: brain expression of seven queens
# and six workers, and the methylation of three of each and of one control. We planted the genes that differ, so we can
# see which method finds them.
