import pytest


@pytest.fixture
def alive(site):
    site.lead()
    site.start_mcm(lease_duration=15)
    site.class_with_secrets()
    return site
