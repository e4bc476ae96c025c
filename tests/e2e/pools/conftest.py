import pytest

from harness.advice import add_mcm_deployment

TEMPLATE = {"capacity": {"cpu": "2", "gpu": "0", "memory": "8Gi"}, "instanceType": "m", "region": "r", "zone": "eu-1a"}


@pytest.fixture
def alive(site):
    site.lead()
    site.start_mcm(lease_duration=15, period=1, with_manager=True)
    site.cls, *_ = site.class_with_secrets(nodeTemplate=TEMPLATE)
    add_mcm_deployment(site)
    return site
