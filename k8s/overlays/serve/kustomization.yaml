apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mocaption
resources:
  - ../../serve
  - ../../qdrant
images:
  - {name: mocaption, newName: registry.example.com/mocaption, newTag: 0.1.0}
