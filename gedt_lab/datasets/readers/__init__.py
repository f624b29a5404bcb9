"""Each file is parsed into a `SampleTable`; `dataset_assembly` joins them into a `Dataset`."""
