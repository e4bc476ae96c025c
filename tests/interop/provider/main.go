// Command machine-controller is an MCM provider whose VMs are files.
package main

import (
	"fmt"
	"os"

	"github.com/gardener/machine-controller-manager/pkg/util/provider/app"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/app/options"
	"github.com/spf13/pflag"
	"k8s.io/component-base/cli/flag"
	"k8s.io/component-base/logs"
)

func main() {
	server := options.NewMCServer()
	server.AddFlags(pflag.CommandLine)
	logs.AddFlags(pflag.CommandLine)
	directory := pflag.String("vm-dir", "", "directory that holds one file for each VM")
	lists := pflag.Bool("list-vms", true, "let MCM's collector see the VMs")
	flag.InitFlags()
	logs.InitLogs()

	if err := app.Run(server, fileDriver{directory: *directory, lists: *lists}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
