# shellcheck shell=sh
# Like many uploaded scripts, this has no #! line and no execute bit.
echo "I am $(whoami), in $(cat /etc/os-release), in $PWD"
awk -F, '{ sum[$1] += $2; count[$1]++ } END { for (k in sum) print k, sum[k] / count[k] }' \
	/datasets/weather/readings.csv | sort >means.txt
