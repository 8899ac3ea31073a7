from prstool.cli.shared import Out, StudyFiles
from prstool.methods.threshold.settings import ClumpSettings


def command(out: Out, inputs: dict[str, StudyFiles], settings: ClumpSettings) -> None:
    """Write LD clumps to NAME.clumps.tsv, and clump-and-threshold candidates to NAME.models.

    With a panel the clumps are PLINK 1.9's. Several POP=FILE pairs are meta-analysed and clumped with each LD.

    Example: prstool clump --sumstats gwas/height.EUR.glm.linear.gz --ld panel/EUR --r2 0.1 --kb 250 --out clumped
    """
    from prstool.cli.fitting import write_fit
    from prstool.io.outputs import staged_outputs
    from prstool.methods.threshold.fit import fit_clump

    with staged_outputs(out, "clumps.tsv") as outputs:
        studies = {population: files.load() for population, files in inputs.items()}
        candidates, clumps = fit_clump(studies, settings)
        outputs.table("clumps.tsv", clumps)
        write_fit(outputs, candidates, studies, settings)
