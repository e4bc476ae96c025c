package main

import (
	"bytes"
	"context"
	"encoding/json"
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

type fileDriver struct {
	directory string
	lists     bool
}

// vm is what a VM's file holds. A class has the same fields in its providerSpec.
type vm struct {
	Region string `json:"region"`
	Image  string `json:"image,omitempty"`
	Tags   struct {
		Cluster string `json:"cluster"`
	} `json:"tags"`
}

type providerSpec struct {
	vm
	// RequiredKey names a key that the class's Secrets must have besides the usual two, as metal's and vSphere's must.
	RequiredKey string `json:"requiredKey"`
}

func providerID(name string) string { return "files:///" + name }

// connect is as strict as the real providers, which want credentials and userData for every call.
func connect(class *v1alpha1.MachineClass, secret *corev1.Secret) (providerSpec, error) {
	var spec providerSpec
	if err := json.Unmarshal(class.ProviderSpec.Raw, &spec); err != nil {
		return spec, status.Error(codes.InvalidArgument, err.Error())
	}
	for _, key := range []string{"key", "userData", spec.RequiredKey} {
		if key != "" && len(secret.Data[key]) == 0 {
			return spec, status.Error(codes.InvalidArgument, "the class's Secrets lack "+key)
		}
	}
	return spec, nil
}

// validate also refuses a size that does not exist. The real providers do that even to delete a VM.
func validate(class *v1alpha1.MachineClass, secret *corev1.Secret) (providerSpec, error) {
	if bytes.Contains(class.ProviderSpec.Raw, []byte("no-such-size")) {
		return providerSpec{}, status.Error(codes.InvalidArgument, "the size no-such-size is unknown")
	}
	return connect(class, secret)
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

// find sees only the VMs of one region.
func (d fileDriver) find(name, region string) (vm, error) {
	var found vm
	text, err := os.ReadFile(filepath.Join(d.directory, name))
	if err == nil && (json.Unmarshal(text, &found) != nil || found.Region != region) {
		err = fs.ErrNotExist
	}
	return found, err
}

func (d fileDriver) CreateMachine(_ context.Context, r *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	spec, err := validate(r.MachineClass, r.Secret)
	if err != nil {
		return nil, err
	}
	if bytes.Contains(r.MachineClass.ProviderSpec.Raw, []byte("sold-out")) {
		return nil, status.Error(codes.ResourceExhausted, "this size is sold out")
	}
	text, err := json.Marshal(spec.vm)
	if err == nil {
		err = os.WriteFile(filepath.Join(d.directory, r.Machine.Name), text, 0o600)
	}
	return &driver.CreateMachineResponse{ProviderID: providerID(r.Machine.Name), NodeName: r.Machine.Name}, classify(err)
}

func (d fileDriver) InitializeMachine(_ context.Context, r *driver.InitializeMachineRequest) (*driver.InitializeMachineResponse, error) {
	return &driver.InitializeMachineResponse{ProviderID: providerID(r.Machine.Name), NodeName: r.Machine.Name}, nil
}

// DeleteMachine goes by the providerID if there is one, and reports success for a VM that is elsewhere, as AWS does.
func (d fileDriver) DeleteMachine(_ context.Context, r *driver.DeleteMachineRequest) (*driver.DeleteMachineResponse, error) {
	spec, err := validate(r.MachineClass, r.Secret)
	if err != nil {
		return nil, err
	}
	name := r.Machine.Name
	if r.Machine.Spec.ProviderID != "" {
		name = filepath.Base(r.Machine.Spec.ProviderID)
	}
	if _, err = d.find(name, spec.Region); errors.Is(err, fs.ErrNotExist) {
		return &driver.DeleteMachineResponse{}, nil
	}
	return &driver.DeleteMachineResponse{}, classify(os.Remove(filepath.Join(d.directory, name)))
}

func (d fileDriver) GetMachineStatus(_ context.Context, r *driver.GetMachineStatusRequest) (*driver.GetMachineStatusResponse, error) {
	spec, err := connect(r.MachineClass, r.Secret)
	if err != nil {
		return nil, err
	}
	_, err = d.find(r.Machine.Name, spec.Region)
	return &driver.GetMachineStatusResponse{ProviderID: providerID(r.Machine.Name), NodeName: r.Machine.Name}, classify(err)
}

// ListMachines feeds MCM's collector of orphan VMs: it lists by the cluster's tag, within the class's region.
func (d fileDriver) ListMachines(_ context.Context, r *driver.ListMachinesRequest) (*driver.ListMachinesResponse, error) {
	if !d.lists {
		return nil, status.Error(codes.Unimplemented, "listing is turned off")
	}
	spec, err := validate(r.MachineClass, r.Secret)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(d.directory)
	machines := map[string]string{}
	for _, entry := range entries {
		if found, err := d.find(entry.Name(), spec.Region); err == nil && found.Tags == spec.Tags {
			machines[providerID(entry.Name())] = entry.Name()
		}
	}
	return &driver.ListMachinesResponse{MachineList: machines}, classify(err)
}

func (d fileDriver) GetVolumeIDs(context.Context, *driver.GetVolumeIDsRequest) (*driver.GetVolumeIDsResponse, error) {
	return &driver.GetVolumeIDsResponse{}, nil
}
