"""The choice of a proxy. Each case is also run with the real kubectl."""

import pytest

from harness.kubeconfigs import both


# The name is reserved, so only the proxy knows it.
@pytest.mark.parametrize(
    "host, proxy_url, env, proxied",
    [
        ("api.test", None, {"HTTPS_PROXY": "{}"}, True),
        ("api.test", None, {"HTTPS_PROXY": "http://{}", "https_proxy": "http://127.0.0.1:1"}, True),
        ("api.test", None, {"HTTPS_PROXY": "socks5://{}"}, True),
        ("api.test", "socks5://{}", {}, True),
        ("api.test", None, {"HTTPS_PROXY": "{}", "NO_PROXY": "*.test"}, False),
        ("api.test", None, {"HTTPS_PROXY": "{}", "NO_PROXY": "api.test:{port}"}, False),
        ("api.test", None, {"HTTPS_PROXY": "{}", "NO_PROXY": "api.test:1"}, True),
        ("api.test", None, {"ALL_PROXY": "http://{}", "HTTP_PROXY": "http://{}"}, False),
        ("127.0.0.2", None, {"HTTPS_PROXY": "{}"}, False),
        ("127.0.0.1", "http://{}", {"NO_PROXY": "*"}, True),
        ("127.0.0.1", "https://{}", {}, True),
    ],
)
def test_proxy_is_chosen_as_by_kubectl(control, config, tunnel, tmp_path, host, proxy_url, env, proxied):
    """kubectl-view-allocations 235, fabric8 4418"""
    address = f"127.0.0.1:{tunnel.server_address[1]}"
    cluster = config["clusters"][0]["cluster"]
    cluster["server"] = f"https://{host}:{control.port}"
    cluster |= {"proxy-url": proxy_url.format(address)} if proxy_url else {}
    cluster |= {"tls-server-name": "api.test"} if host != "127.0.0.1" else {}

    def observe(result):
        asked = set(tunnel.asked)
        tunnel.asked.clear()
        return result.returncode == 0, asked

    env = {name: value.format(address, port=control.port) for name, value in env.items()}
    assert both(config, tmp_path, env, observe) == (proxied, {host} if proxied else set())
