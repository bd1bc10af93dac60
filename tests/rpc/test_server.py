"""One server: its limits, its access rules and its shutdown."""

import signal
import subprocess
import sys

import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from helpers import ROOT, assert_same, eventually, run_cli, serving

import mate_like as mate
from mate_like.rpc.options import Endpoint, RemoteOptions
from mate_like.rpc.server import Listener


def can_reset(env):
    try:
        return bool(env.reset())
    except mate.SimulatorError:
        return False


def health_of(server):
    with grpc.insecure_channel(server.address.removeprefix("grpc://")) as channel:
        return (
            health_pb2_grpc.HealthStub(channel)
            .Check(health_pb2.HealthCheckRequest(), timeout=5)
            .status
        )


def test_limits_refuse_at_once_and_a_vanished_client_frees_its_share(closing):
    limits = "--max-clients 2 --max-worlds 600 --max-memory-mb 19 --max-message-mb 3"
    with serving(*limits.split()) as server:

        def client(worlds, config=None):
            return closing(
                mate.make_vec("MATE-v0", worlds, config=config, simulator=server.address)
            )

        make = f"mate_like.make_vec('MATE-v0', 280, simulator='{server.address}')"
        code = f"import mate_like; env = {make}; env.reset(); print(flush=True); input()"
        with subprocess.Popen(
            [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as other:
            other.stdout.readline()
            for env, option in [
                (client(400, "MATE-1v1-0"), "max-worlds"),
                (client(280), "max-memory-mb"),
            ]:
                with pytest.raises(mate.SimulatorError, match=f"RESOURCE_EXHAUSTED.*{option}"):
                    env.reset()
            small = client(1)
            assert eventually(lambda: can_reset(small))
            with pytest.raises(mate.SimulatorError, match="max-clients of 2"):
                client(1).reset()
            assert health_of(server) == health_pb2.HealthCheckResponse.SERVING
            other.kill()
        large = client(280)
        assert eventually(lambda: can_reset(large))
        large.close()
        small.close()
        assert eventually(lambda: can_reset(small))
        with pytest.raises(mate.SimulatorError, match="max-m"):
            client(400).reset()


def test_sigterm_lets_clients_finish_but_takes_no_new_ones(closing):
    with serving("--drain-seconds", 60, stderr=subprocess.PIPE) as server:
        env = closing(mate.make(simulator=server.address))
        env.reset()
        server.send_signal(signal.SIGTERM)
        assert any("draining 1 clients" in line for line in server.stderr)
        late = closing(mate.make(simulator=server.address))
        assert eventually(lambda: not can_reset(late) or late.close())
        env.step(env.action_space.sample())
        env.close()
        assert server.wait(10) == 0


def test_a_stuck_game_holds_neither_a_place_nor_the_exit(closing):
    options = "--game stubborn_game:Stubborn --max-clients 1 --drain-seconds 0"
    with serving(*options.split(), cwd=ROOT / "tests") as server:
        with pytest.raises(mate.SimulatorError, match="timeout"):
            mate.make_vec("MATE-v0", 2, simulator=server.address, timeout=2).reset()
        later = closing(mate.make(simulator=server.address))
        assert eventually(lambda: can_reset(later))
        server.send_signal(signal.SIGTERM)
        assert server.wait(30) == 0


@pytest.mark.slow
def test_a_reset_stops_when_its_client_leaves(closing):
    crowd = {"location_random_range": [[-1000, 1000, -1000, 1000]] * 2048, "radius": 20}
    config = {"num_cargoes_per_target": 4, "target": {"location": [[0, 0]]}, "obstacle": crowd}
    with serving("--max-worlds", 8192, "--max-memory-mb", 10**5) as server:
        remote = {"simulator": server.address, "threads": 1}
        with pytest.raises(mate.SimulatorError, match="timeout"):
            mate.make_vec("MATE-v0", 8192, config=config, timeout=2, **remote).reset()
        later = closing(mate.make(**remote))
        assert eventually(lambda: can_reset(later))


def test_a_games_own_memory_counts(closing):
    options = "--game", "stubborn_game:Stubborn", "--max-memory-mb", 64
    with serving(*options, cwd=ROOT / "tests") as server:
        first, second = (closing(mate.make(simulator=server.address)) for _ in range(2))
        first.reset()
        with pytest.raises(mate.SimulatorError, match="max-memory-mb"):
            second.reset()


def test_tls_and_a_token(tmp_path, monkeypatch, closing):
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    (tmp_path / "token").write_bytes("open sesame\r\n".encode("utf-8-sig"))
    monkeypatch.chdir(tmp_path)
    flags = ["--tls-cert", "cert.pem", "--tls-key", "key.pem", "--token-file", "token"]
    with serving(*flags, stderr=subprocess.PIPE) as server:

        def reset(**options):
            return closing(mate.make(simulator=server.address, **options)).reset(seed=0)

        assert_same(reset(ca_file="ca.pem", token_file="token"), mate.make().reset(seed=0))
        for token in ("", "open barley"):
            monkeypatch.setenv("MATE_LIKE_TOKEN", token)
            with pytest.raises(mate.SimulatorError, match="UNAUTHENTICATED"):
                reset(ca_file="ca.pem")
        monkeypatch.setenv("MATE_LIKE_TOKEN", "open sesame")
        assert reset(ca_file="ca.pem")
        with pytest.raises(mate.SimulatorError, match="UNAVAILABLE"):
            reset()  # the certificate is not trusted
        server.kill()
        log = server.stderr.read()
    assert "refused" in log
    assert "sesame" not in log
    assert "barley" not in log


def test_a_token_is_never_sent_in_the_clear_beyond_loopback(monkeypatch):
    monkeypatch.setenv("MATE_LIKE_TOKEN", "secret")
    addresses = "grpc://127.0.0.1:1", "grpcs://example.invalid:1", "grpc://example.invalid:1"
    tokens = [Endpoint.of(address, RemoteOptions(), 0).token for address in addresses]
    assert tokens == ["secret", "secret", None]


@pytest.mark.parametrize("protection", [{}, {"token": "x"}, {"key_and_certificate": (b"", b"")}])
def test_leaving_loopback_needs_tls_and_a_token(protection):
    with pytest.raises(mate.ConfigError, match="--insecure"):
        Listener("0.0.0.0", **protection)


def test_a_taken_port_is_one_line(address):
    done = run_cli("serve", "--port", address.rpartition(":")[2])
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "taken" in done.stderr
