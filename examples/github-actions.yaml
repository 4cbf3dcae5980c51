# For .github/workflows/, in a repository whose package.json depends on muster-nodes.
name: Join machines
on:
  workflow_dispatch:
    inputs:
      pool: { description: CLUSTER/POOL, required: true }
      machines:
        { description: "Instance ids, with spaces between them. Their system disks are erased.", required: true }
      team: { description: The value of the nodes' team label, required: true }
permissions:
  contents: read
jobs:
  join:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 20 }
      - run: npm ci && echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      - name: Join
        shell: bash
        # What people type goes through the environment, and never into the script, where it would be run.
        env:
          MUSTER_URL: ${{ vars.MUSTER_URL }}
          MUSTER_TOKEN: ${{ secrets.MUSTER_TOKEN }}
          POOL: ${{ inputs.pool }}
          MACHINES: ${{ inputs.machines }}
          TEAM: ${{ inputs.team }}
        # A re-run has the same id, so it follows the first run's operation and wipes nothing again.
        run: |
          read -ra machines <<< "$MACHINES"
          muster join --yes --confirm-disk-wipe --label "team=$TEAM" \
            --idempotency-key "github-$GITHUB_RUN_ID" -- "$POOL" "${machines[@]}"
