# A sweep as an Indexed Job. It needs the image of the Dockerfile, and a ReadWriteMany claim
# named kafsim-out. When the Job has ended, run `kafsim merge /out` with the same image and claim.
apiVersion: batch/v1
kind: Job
metadata:
  name: kafsim
spec:
  completionMode: Indexed
  completions: 16
  parallelism: 16
  backoffLimitPerIndex: 5 # a pod that was killed resumes
  podFailurePolicy:
    rules:
      # An anomaly or bad input would only come again.
      - action: FailIndex
        onExitCodes: {containerName: kafsim, operator: In, values: [1, 2]}
  template:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, fsGroup: 65532}
      containers:
        - name: kafsim
          image: kafsim
          args: [run, torture, --seeds, "100000", --shard, auto, --out, /out]
          env:
            - {name: JOB_COMPLETIONS, value: "16"} # Kubernetes gives only the index
          resources:
            requests: {cpu: "2", memory: 512Mi}
            limits: {cpu: "2", memory: 1Gi}
          volumeMounts:
            - {name: out, mountPath: /out}
      volumes:
        - name: out
          persistentVolumeClaim: {claimName: kafsim-out}
