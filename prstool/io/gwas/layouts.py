"""The layouts of summary statistics, as data.

Columns are given as the patterns of `tables.names`, in which {analysis} stands for --analysis.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from prstool.core.chromosomes import MT
from prstool.io.tables import names

# Each role that a column can play, and the names that mean it in any layout.
ROLES = {
    "chr": names.CHROMOSOME,
    "pos": names.POSITION,
    "id": names.VARIANT_ID,
    "a1": names.EFFECT_ALLELE,
    "a2": names.OTHER_ALLELE,
    "ref": "",  # with alt, two alleles of which the other allele is the one that is not a1
    "alt": "",
    "beta": "beta b effect effect_size log_?or log\\(or\\) log_odds",
    "or": "or odds_?ratio hazard_ratio hr",
    "z": "z z_?score z_stat t_stat",
    "corr": "corr",
    "sign": "sign",
    "se": "se standard_?error std_?err se_?beta log\\(or\\)_se",
    "ci_low": "ci_lower l95 or_95l",
    "ci_high": "ci_upper u95 or_95u",
    "p": "p p_?value p_?val",
    "log10_p": "neg_?log_?10_?p(_?val(ue)?)? _?log10_?p _?log10\\(p\\) mlog(10)?p lp",
    "ln_p": "ln_?p",
    "log_p": "log_?p",  # of a base that only the z scores can show
    "n": "n obs_ct n_?total total_?n sample_?size total_?sample_?size n_?samples nmiss",
    "n_eff": "n_?eff n_effective effective_n",
    "half_n_eff": "neff_half neffdiv2",
    "cases": "n_?cases? nca ncas num_cases case_ct",
    "controls": "n_?controls? n_?ctrls? nco ncon num_controls ctrl_ct",
    "freq": f"{names.EFFECT_ALLELE_FREQUENCY} freq_?a?1 af1 freq frq af maf",
    "other_freq": "",
    "minor_allele": "",  # the allele that freq belongs to
    "info": "info imp_?info imputation_?info info_score mach_r2",
    "test": "test",
    "failure": "errcode hm_code",
}
ALLELE_PAIRS = [
    ("ref", "alt"),
    ("a1", "a2"),
    ("allele_?1", "allele_?2"),
    ("allele_?1", "allele_?0"),
    ("reference_allele", "other_allele"),
]
ADDITIVE_TEST = r"(?i)^ADD(ITIVE|-(WGR|CONDTL).*)?$"
# What the failure column holds in a row to leave out: an error's name, true, or a harmonisation code for failure.
FAILURE = r"(?i)^([a-z]+_[a-z_]+|separation.*|unfinished|true|9|1[4-9])$"
VCF_FIELDS = ["ES", "SE", "LP", "EZ", "AF", "SS", "NS", "NC", "SI"]


@dataclass(frozen=True)
class Layout:
    """A header is in this layout if it has all the `marks`. `columns` replace the usual names of some roles.

    The effects are log odds ratios if the header has one of `logistic`, an odds ratio or a count of cases.
    """

    name: str
    marks: str
    columns: Mapping[str, str] = field(default_factory=dict)
    logistic: str = ""
    mitochondrion: int = MT


_ALT_IS_EFFECT = {"a1": "alt", "a2": "ref"}
_ONE_IS_EFFECT = {"a1": "allele1", "a2": "allele0"}
GWAS_VCF = Layout(
    "GWAS-VCF",
    "chrom ref alt format",
    _ALT_IS_EFFECT | {"id": "id", "beta": "es", "z": "ez", "n": "ss ns", "cases": "nc", "info": "si"},
)
GWAS_SSF = Layout("GWAS-SSF", "base_pair_location effect_allele", mitochondrion=25)
OTHER = Layout("table with common column names", "")

# The first that fits is taken, so a layout stands before any whose marks it also has.
LAYOUTS = [
    GWAS_VCF,
    Layout(
        "GWAS Catalog harmonised",
        "hm_effect_allele",
        {
            "chr": "hm_chrom chromosome",
            "pos": "hm_pos base_pair_location",
            "id": "hm_rsid rsid variant_id",
            "a1": "hm_effect_allele",
            "a2": "hm_other_allele",
            "freq": "hm_effect_allele_frequency",
            "z": "",
            "beta": "hm_beta",
            "or": "hm_odds_ratio",
            "ci_low": "hm_ci_lower",
            "ci_high": "hm_ci_upper",
        },
        mitochondrion=25,
    ),
    GWAS_SSF,
    Layout("plink2 --glm", "chrom a1 obs_ct", {"a2": "omitted ax"}, logistic="z_stat"),
    Layout("plink 1.9 --assoc", "a1 f_a f_u", {"freq": "f_u"}),
    Layout("plink 1.9 --linear or --logistic", "test nmiss stat", {"z": "stat"}),
    Layout("plink 1.9 --meta-analysis", r"p\(r\) q i", {"n": ""}),  # its N counts studies
    Layout("REGENIE", "genpos allele0 log10p", _ONE_IS_EFFECT | {"pos": "genpos", "failure": "extra"}),
    Layout(
        "SAIGE",
        "af_allele2 p_value",
        {"a1": "allele2", "a2": "allele1", "freq": "af_allele2"},
        logistic="p_value_na is_spa(_converge)? af_cases?",
    ),
    Layout("BOLT-LMM", "p_bolt_lmm(_inf)?", _ONE_IS_EFFECT | {"p": "p_bolt_lmm p_bolt_lmm_inf"}),
    Layout(
        "METAL",
        "markername allele1 allele2 direction",
        {"a1": "allele1", "a2": "allele2", "log10_p": "log\\(p\\)", "n": f"{ROLES['n']} weight"},
    ),
    Layout("fastGWA", "a1 af1 pos", logistic="p_nospa"),
    Layout("PGC daner", "frq_a_\\d+ frq_u_\\d+", {"freq": "frq_u_\\d+"}, logistic="frq_u_\\d+"),
    Layout("PGC VCF-like", "pval fcon|neffdiv2|ncon", {"freq": "fcon"}, logistic="fcon neffdiv2"),
    Layout(
        "FinnGen",
        "chrom sebeta rsids",
        _ALT_IS_EFFECT | {"freq": "af_alt maf"},
        logistic="af_alt_cases maf_cases",
    ),
    Layout("BioBank Japan", "ref alt frq dir hetp", _ALT_IS_EFFECT | {"freq": "", "other_freq": "frq"}),
    Layout(
        "Pan-UKB",
        "ref alt beta_{analysis} se_{analysis} low_confidence_.+",
        {
            **_ALT_IS_EFFECT,
            "beta": "beta_{analysis}",
            "se": "se_{analysis}",
            "freq": "af_{analysis} af_controls_{analysis}",
            "p": "pval_{analysis}",
            "log10_p": "neglog10_pval_{analysis}",
            "failure": "low_confidence_{analysis}",
        },
        logistic="af_cases_.+",
    ),
    Layout(
        "Neale lab",
        "variant minor_allele ytx",
        {
            "id": "variant",
            "a1": "variant",
            "a2": "variant",  # chr:pos:ref:alt
            "freq": "minor_af",
            "minor_allele": "minor_allele",
            "n": "n_complete_samples",
            "failure": "low_confidence_variant",
        },
    ),
    Layout("GCTA-COJO", "snp a1 a2 freq b se p n"),
    Layout("BRIGHT", "chr bp a1 a2 sign|corr"),
    Layout("LDSC", "snp a1 a2 z n"),
    OTHER,
]

# MungeSumstats writes these first, with FRQ later, and gives the effect of A2. Others use the same names for A1's.
MUNGED_START, MUNGED_MARK = ["SNP", "CHR", "BP", "A1", "A2"], "FRQ"
