# /usr/share/doc/skua/config/skua.example.yaml has every key. `systemctl reload skua` reads this file again.
listen: 127.0.0.1:7582
