# muster destroy -f destroy.yaml
kind: destroy
stack: ingest
drain: { timeoutMinutes: 30 }
confirmDiskWipe: true # A machine that you handed over is kept, but VKE reinstalls it as it leaves.
