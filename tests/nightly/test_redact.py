import random
import string

import pytest

from socialrec_spark.logs.redact import redact, remove_jdbc_secrets


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s3a://AKIA:ab/c+d@bucket/plays", "s3a://***@bucket/plays"),
        ("cannot open ftp://me:p@ss@host:21/x now", "cannot open ftp://***@host:21/x now"),
        ("https://t0ken@host/x", "https://***@host/x"),
        ("https://host/x?sv=1&sig=abc%3D&se=2", "https://host/x?sv=1&sig=***&se=2"),
        ("https://h/x?X-Amz-Signature=abc", "https://h/x?X-Amz-Signature=***"),
        ("jdbc:x://h;user=me;password=abc;a=1", "jdbc:x://h;user=me;password=***;a=1"),
        ("-Dtrust.password='a b' -Xmx1g", "-Dtrust.password=*** -Xmx1g"),
        ("options=-Dapi.key=abc", "options=-Dapi.key=***"),
        ("jdbc:postgresql://h:1/d?password=p@ss;word1", "jdbc:postgresql://h:1/d?password=***"),
        ("at jdbc:postgresql:d?password=a b'c&ssl=1", "at jdbc:postgresql:d?password=***&ssl=1"),
        ("at jdbc:postgresql:d?password=*** failed", "at jdbc:postgresql:d?password=*** failed"),
        ("jdbc:sqlserver://h; Password = {a}};b};x=1", "jdbc:sqlserver://h; Password =***;x=1"),
        ('jdbc:oracle:thin:u/"p@s s"@h:1521:d', "jdbc:oracle:thin:***@h:1521:d"),
        ("jdbc:mysql://u:p'a s@h/d", "jdbc:mysql://***@h/d"),
        ("jdbc:db2://h:1/d:password=a&b;", "jdbc:db2://h:1/d:password=***"),
        ("'https://h:443?token=p@ss;word1'", "'https://h:443?token=***'"),
        ("Server=h;Pwd=a&b;Uid=me", "Server=h;Pwd=***;Uid=me"),
    ],
)
def test_credentials_leave_text(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "hdfs://namenode:8020/users/me@corp/plays",
        "abfss://container@account.dfs.core.windows.net/plays",
        "/data/date=2026-03-01/monkey=3",
        "jdbc:sqlserver://h.database.windows.net:1433;database=d;user=me@host",
        "jdbc:sqlserver://h;user=me@host",
        "jdbc:postgresql://[::1]:5432,h:5433/d?user=me@host",
        "jdbc:oracle:thin:/@wallet",
    ],
)
def test_harmless_text_is_kept(text):
    assert redact(text) == text


def test_spark_settings_keep_only_amounts():
    spark = {"spark.executor.memory": "4g", "spark.executorEnv.DB": "abc", "spark.x.password": 1234}
    assert redact({"spark": spark, "paths": ["s3a://a:b@c/d"], "seed": 1}) == {
        "spark": {
            "spark.executor.memory": "4g",
            "spark.executorEnv.DB": "***",
            "spark.x.password": "***",
        },
        "paths": ["s3a://***@c/d"],
        "seed": 1,
    }


def escape_sql_server_value(value):
    needs_braces = ";" in value or value.lstrip().startswith(("{", '"'))
    return "{" + value.replace("}", "}}") + "}" if needs_braces else value


@pytest.mark.parametrize(
    ("address", "separator", "escape"),
    [
        ("jdbc:postgresql://h:5432/d?", "&", lambda value: value.replace("&", "%26")),
        ("jdbc:mysql://h1:1,h2:2?", "&", lambda value: value.replace("&", "%26")),
        ("jdbc:sqlserver://h:1433;", ";", escape_sql_server_value),
    ],
)
def test_any_password_is_removed_and_other_parameters_are_kept(address, separator, escape):
    generator = random.Random(0)
    tokens = [*string.punctuation, *"@;&{} ", "a", "1", "\u5bc6", "://", "user=", "token="]
    public = ["user=me@host", "ssl=true", "app=a:b"]

    def build_url(parameters):
        return address + separator.join(parameters) if parameters else address[:-1]

    for _ in range(500):
        secrets = {
            name: escape("".join(generator.choices(tokens, k=generator.randint(0, 10))))
            for name in ("password", "sslpassword")
        }
        names = generator.sample([*public, *secrets], generator.randint(1, 5))
        url = build_url([f"{name}={secrets[name]}" if name in secrets else name for name in names])
        expected = build_url([f"{name}=***" if name in secrets else name for name in names])
        assert redact(url) == expected
        assert redact(f"No driver for {url}\nRetry.") == f"No driver for {expected}\nRetry."
        assert remove_jdbc_secrets(url) == build_url([name for name in names if name in public])
