import pytest

from pipeline.core.settings import Settings
from pipeline.policy.secrets import MARK, Redactor

RANDOM = "q7Zp2Lx9Vt4Rb8Nw1Ky6Hd3Gs5Jm0Fc2Xe7Ua9Bo"
# Joined here, so that this file holds nothing that a scanner would take for a secret.
SECRETS = [
    ("token = '{}'", "gh" + "p_" + RANDOM[:36]),
    ("{}", "sk-" + "ant-api03-" + RANDOM),
    ("id: {}", "AK" + "IA" + RANDOM[:16].upper()),
    ("aws_secret_access_key = {}", RANDOM),
    ('"apiKey": "{}",', RANDOM[:24]),
    ("postgres://app:{}@db/app", RANDOM[:12]),
    ("Cookie: {}", "acme_" + "123456"),
]
HARMLESS = f"""checksum = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
"integrity": "sha512-{(RANDOM * 3)[:86]}=="
password = get_password_from_keyring_v2(user)
token = tokenizer.next_significant_token2
url = "https://user:password@example.org"
SECRET_KEY = "change-me-before-deploying-2027"
if line.startswith("-----BEGIN PRIVATE KEY-----"):
"""


@pytest.mark.parametrize(("line", "secret"), SECRETS)
def test_a_secret_is_redacted_and_its_surroundings_are_kept(line, secret):
    assert Redactor(Settings(), own_patterns=[r"acme_\d{6}"])(line.format(secret)) == line.format(MARK)


def test_a_private_key_goes_whole_and_line_numbers_stay():
    key = "-----BEGIN RSA PRIVATE " + f"KEY-----\n{RANDOM}\n{RANDOM}\n-----END RSA PRIVATE KEY-----"
    assert Redactor(Settings())(f"a\n{key}\nb") == f"a\n{MARK}\n\n\n\nb"


def test_ordinary_code_is_left_alone():
    assert Redactor(Settings())(HARMLESS) == HARMLESS
