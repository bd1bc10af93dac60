"""The folders of DeepRacer-for-Cloud."""
