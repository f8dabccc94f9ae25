import pytest

from tests.support.feature_spaces import extend_feature_space
from voicebot.common.errors import InputError
from voicebot.domains.bus.features import FEATURE_SPACE
from voicebot.domains.bus.policies import BUNDLED_POLICY_PATHS
from voicebot.policy.files import save_policy
from voicebot.training.policy.conversion import convert_to_policy, create_network
from voicebot.training.policy.online.latest_checkpoint import load_or_create_checkpoint


def test_load_or_create_checkpoint_rejects_different_initial_policy(create_settings, tmp_path):
    load_or_create_checkpoint(create_settings())
    save_policy(convert_to_policy(create_network(FEATURE_SPACE), FEATURE_SPACE), tmp_path / "other")
    with pytest.raises(InputError, match="policy reset"):
        load_or_create_checkpoint(create_settings({"models.policy": str(tmp_path / "other")}))


def test_load_or_create_checkpoint_resumes_in_extended_space(create_settings, monkeypatch):
    settings = create_settings({"models.policy": str(BUNDLED_POLICY_PATHS["hcn"])})
    load_or_create_checkpoint(settings)
    feature_space = extend_feature_space(0)
    monkeypatch.setattr("voicebot.domains.bus.policies.FEATURE_SPACE", feature_space)
    number, policy = load_or_create_checkpoint(settings)
    assert (number, policy.feature_space) == (0, feature_space)
