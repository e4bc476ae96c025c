package main

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	corev1 "k8s.io/api/core/v1"
)

type fileDriver struct{ directory string }

func providerID(name string) string { return "files:///" + name }

// check is as strict as the real providers, which want a valid class and userData even to delete a VM.
func check(class *v1alpha1.MachineClass, secret *corev1.Secret) error {
	if bytes.Contains(class.ProviderSpec.Raw, []byte("no-such-size")) {
		return status.Error(codes.InvalidArgument, "the size no-such-size is unknown")
	}
	for _, key := range []string{"key", "userData"} {
		if len(secret.Data[key]) == 0 {
			return status.Error(codes.InvalidArgument, "the class's Secrets lack "+key)
		}
	}
	return nil
}

func classify(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return status.Error(codes.NotFound, err.Error())
	default:
		return status.Error(codes.Internal, err.Error())
	}
}

func (d fileDriver) CreateMachine(_ context.Context, r *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	if err := check(r.MachineClass, r.Secret); err != nil {
		return nil, err
	}
	if bytes.Contains(r.MachineClass.ProviderSpec.Raw, []byte("sold-out")) {
		return nil, status.Error(codes.ResourceExhausted, "this size is sold out")
	}
	err := os.WriteFile(filepath.Join(d.directory, r.Machine.Name), r.Secret.Data["userData"], 0o600)
	return &driver.CreateMachineResponse{ProviderID: providerID(r.Machine.Name), NodeName: r.Machine.Name}, classify(err)
}

func (d fileDriver) InitializeMachine(_ context.Context, r *driver.InitializeMachineRequest) (*driver.InitializeMachineResponse, error) {
	return &driver.InitializeMachineResponse{ProviderID: providerID(r.Machine.Name), NodeName: r.Machine.Name}, nil
}

func (d fileDriver) DeleteMachine(_ context.Context, r *driver.DeleteMachineRequest) (*driver.DeleteMachineResponse, error) {
	if err := check(r.MachineClass, r.Secret); err != nil {
		return nil, err
	}
	return &driver.DeleteMachineResponse{}, classify(os.Remove(filepath.Join(d.directory, r.Machine.Name)))
}

func (d fileDriver) GetMachineStatus(_ context.Context, r *driver.GetMachineStatusRequest) (*driver.GetMachineStatusResponse, error) {
	_, err := os.Stat(filepath.Join(d.directory, r.Machine.Name))
	return &driver.GetMachineStatusResponse{ProviderID: providerID(r.Machine.Name), NodeName: r.Machine.Name}, classify(err)
}

func (d fileDriver) ListMachines(context.Context, *driver.ListMachinesRequest) (*driver.ListMachinesResponse, error) {
	entries, err := os.ReadDir(d.directory)
	machines := map[string]string{}
	for _, entry := range entries {
		machines[providerID(entry.Name())] = entry.Name()
	}
	return &driver.ListMachinesResponse{MachineList: machines}, classify(err)
}

func (d fileDriver) GetVolumeIDs(context.Context, *driver.GetVolumeIDsRequest) (*driver.GetVolumeIDsResponse, error) {
	return &driver.GetVolumeIDsResponse{}, nil
}
