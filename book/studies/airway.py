# %% [markdown]
# # Airway cells: does PCA find the response to a steroid?
#
# Dexamethasone, a glucocorticoid, calms the airways in asthma. Himes et al. grew smooth muscle cells from four people
# with and without it. Many of its target genes are known, so this study can tell us whether selecting outliers works.

# %%
from omics_book import plotting

target_symbols = ["ZBTB16", "KLF15", "FKBP5", "PER1", "DUSP1"]
symbols = study.names(x.index)
targets = symbols.index[symbols.isin(target_symbols)]
log_pca, linear_pca = by_scale["log"], by_scale["linear"]
linear_target_count = targets.isin(linear_pca.outliers).sum()

# %% [markdown]
# ## It does on a log scale, and not on the paper's linear one

# %%
report.assert_claim(
    targets.isin(log_pca.outliers).all() and linear_target_count <= 1 and scale == "log",
    f"On the log scale the rule selects {len(log_pca.outliers)} genes, with all five known targets:",
    f"{ob.join_names(target_symbols)}. A test of each gene confirms {scales.loc['log', 'confirmed']} of them.",
    f"On the linear scale it selects {len(linear_pca.outliers)}, with {linear_target_count or 'none'} of the targets.",
    f"That list starts with abundant genes such as {ob.join_names(symbols[linear_pca.outliers[:4]])},",
    f"and {scales.loc['linear', 'confirmed']} of its genes are confirmed.",
)
report.show_figure(
    "Each point is a gene, and the outliers on each scale are coloured. The known targets are named.",
    *(
        plotting.plot_volcano(
            moderated, pca.outliers, names=symbols, named=targets, title=title
        )
        for title, pca in {"Log scale": log_pca, "Linear scale": linear_pca}.items()
    ),
    name="two_scales",
)

report.assert_claim(
    targets.isin(moderated.up(q)).all()
    and not evidence["expression"].permutation_test.others.any()
)
report.show_answer(
    f"Dexamethasone raises {len(moderated.up(q)):,} genes and lowers {len(moderated.down(q)):,}. "
    f"Among those that rise are its known targets {ob.join_names(target_symbols)}.",
    f"PCA on the log scale selects {len(log_pca.outliers)} genes, with all five. On the paper's linear scale it "
    f"selects {len(linear_pca.outliers)}, with {linear_target_count or 'none'} of them.",
    evidence="Yes. No permutation of the labels within donors gives a single gene. With four pairs a permutation test "
    f"cannot go below P = {component_evidence.min_p:g}, but the known targets are independent evidence.",
    advice="Use the log scale, and take PCA's list as the strongest few of a much longer one.",
    figure=(
        "(a) Each point is a gene, coloured if it rises or falls. (b) The known targets, and the top-ranked gene "
        "of those that fall. A line joins one person's cells.",
        plotting.plot_volcano(moderated, q=q, names=symbols, named=targets),
        plotting.plot_gene_panels(
            x,
            report.order_groups(rna.groups),
            [*targets, moderated.down(q)[0]],
            names=symbols,
            pairs=rna.subjects,
        ),
    ),
)
