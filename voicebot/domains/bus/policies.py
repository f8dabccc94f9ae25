"""The named policies of the bus domain."""

from pathlib import Path

from voicebot.common.errors import InputError
from voicebot.common.paths import MODELS_DIRECTORY
from voicebot.dialog.decision import Policy
from voicebot.domains.bus.features import FEATURE_SPACE
from voicebot.domains.bus.rule_policy import RulesPolicy
from voicebot.policy.checkpoints import CheckpointStore
from voicebot.policy.files import load_policy_file
from voicebot.policy.hcn import HcnPolicy
from voicebot.policy.random_policy import RandomPolicy

BUNDLED_POLICY_PATHS = {
    "hcn": MODELS_DIRECTORY / "policy.safetensors",
    "gp-sarsa": MODELS_DIRECTORY / "policy-gp-sarsa.safetensors",
}
POLICY_NAMES = (*BUNDLED_POLICY_PATHS, "learned", "rules", "random")


def resolve_policy_path(name: str, data_dir: Path | None = None) -> Path:
    """Return the file of the policy `name`. For "learned", that is the latest checkpoint."""
    if name == "learned" and data_dir:
        checkpoints = CheckpointStore(data_dir)
        return checkpoints.get_path(checkpoints.get_latest_number())
    path = BUNDLED_POLICY_PATHS.get(name or "hcn") or Path(name).expanduser()
    if not path.exists():
        raise InputError(
            f'There is no policy "{name}". Pass a policy file, or one of {", ".join(POLICY_NAMES)}.'
        )
    return path


def load_policy(name: str, data_dir: Path | None = None) -> Policy:
    """Return the policy `name`: one of POLICY_NAMES, a path, or "" for the bundled HCN."""
    if name == "rules":
        return RulesPolicy()
    if name == "random":
        return RandomPolicy(FEATURE_SPACE)
    return load_policy_file(resolve_policy_path(name, data_dir), FEATURE_SPACE)


def load_hcn_policy(name: str, data_dir: Path | None = None) -> HcnPolicy:
    """Return the policy `name` for further training. Raise InputError unless it is an HCN."""
    policy = load_policy(name, data_dir)
    if not isinstance(policy, HcnPolicy):
        raise InputError(
            f'The policy "{name}" is not an HCN, so it cannot be trained on calls. Omit --policy.'
        )
    return policy
