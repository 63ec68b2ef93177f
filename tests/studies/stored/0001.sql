BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE bandsweep_drivers (
	id TEXT NOT NULL, 
	host TEXT NOT NULL, 
	machine TEXT NOT NULL, 
	pid INTEGER NOT NULL, 
	pid_started_at DOUBLE NOT NULL, 
	seen_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE bandsweep_epochs (
	run TEXT NOT NULL, 
	epoch INTEGER NOT NULL, 
	metrics JSON NOT NULL, 
	PRIMARY KEY (run, epoch)
)
 WITHOUT ROWID

;
INSERT INTO "bandsweep_epochs" VALUES('r073c5374e0064405a060aff',1,'{"accuracy": 0.1}');
INSERT INTO "bandsweep_epochs" VALUES('r073c5374e0064405a060aff',2,'{"accuracy": 2.3333333333333335}');
INSERT INTO "bandsweep_epochs" VALUES('r183bf3bdf2fd6539609cf50',1,'{"accuracy": 0.1}');
INSERT INTO "bandsweep_epochs" VALUES('r183bf3bdf2fd6539609cf50',2,'{"accuracy": 0.0}');
INSERT INTO "bandsweep_epochs" VALUES('ra0ff3e7b90588704ae0870e',1,'{"accuracy": 0.1}');
INSERT INTO "bandsweep_epochs" VALUES('ra0ff3e7b90588704ae0870e',2,'{"accuracy": 0.3333333333333333}');
INSERT INTO "bandsweep_epochs" VALUES('ra704d3419f209791713cc53',1,'{"accuracy": 0.1}');
INSERT INTO "bandsweep_epochs" VALUES('ra704d3419f209791713cc53',2,'{"accuracy": 1.3333333333333333}');
INSERT INTO "bandsweep_epochs" VALUES('raa911d874cbadfd9c7c0bff',1,'{"accuracy": 0.1}');
INSERT INTO "bandsweep_epochs" VALUES('raa911d874cbadfd9c7c0bff',2,'{"accuracy": 2.0}');
INSERT INTO "bandsweep_epochs" VALUES('rd28d666a6d05fb9ab90a68d',1,'{"accuracy": 0.1}');
INSERT INTO "bandsweep_epochs" VALUES('rd28d666a6d05fb9ab90a68d',2,'{"accuracy": 2.3333333333333335}');
CREATE TABLE bandsweep_links (
	study TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	run TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	phase TEXT NOT NULL, 
	point JSON NOT NULL, 
	current BOOLEAN NOT NULL, 
	PRIMARY KEY (study, position, run)
);
INSERT INTO "bandsweep_links" VALUES('s',0,'r183bf3bdf2fd6539609cf50',0,'confirm','{}',1);
INSERT INTO "bandsweep_links" VALUES('s',0,'ra0ff3e7b90588704ae0870e',1,'confirm','{}',1);
INSERT INTO "bandsweep_links" VALUES('s',1,'ra704d3419f209791713cc53',0,'search','{"x": 1}',1);
INSERT INTO "bandsweep_links" VALUES('s',1,'rd28d666a6d05fb9ab90a68d',1,'search','{"x": 2}',1);
INSERT INTO "bandsweep_links" VALUES('s',1,'raa911d874cbadfd9c7c0bff',2,'confirm','{"x": 2}',1);
INSERT INTO "bandsweep_links" VALUES('s',1,'r073c5374e0064405a060aff',3,'confirm','{"x": 2}',1);
CREATE TABLE bandsweep_prunings (
	search TEXT NOT NULL, 
	run TEXT NOT NULL, 
	epoch INTEGER NOT NULL, 
	PRIMARY KEY (search, run)
);
CREATE TABLE bandsweep_rows (
	study TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	search TEXT, 
	description JSON NOT NULL, 
	winner JSON, 
	settled BOOLEAN NOT NULL, 
	PRIMARY KEY (study, position)
);
INSERT INTO "bandsweep_rows" VALUES('s',0,'rfc0c07289b54c5151cdc6b3','{"arm": "a", "title": "a", "is_reference": true, "across": {}, "ablate": {}, "space": {}, "settings": {}, "trainer": "json:loads", "metric": "accuracy", "direction": "maximize", "sampler": "grid", "pruner": null, "search_runs": 0, "seeds": 2}','{}',1);
INSERT INTO "bandsweep_rows" VALUES('s',1,'re850b9920c051277fe24802','{"arm": "b", "title": "b", "is_reference": false, "across": {}, "ablate": {}, "space": {"x": [1, 2]}, "settings": {}, "trainer": "json:loads", "metric": "accuracy", "direction": "maximize", "sampler": "grid", "pruner": null, "search_runs": 2, "seeds": 2}','{"x": 2}',1);
CREATE TABLE bandsweep_runs (
	id TEXT NOT NULL, 
	settings JSON NOT NULL, 
	seed INTEGER NOT NULL, 
	split TEXT NOT NULL, 
	state TEXT NOT NULL, 
	driver TEXT, 
	metrics JSON, 
	epochs_done INTEGER NOT NULL, 
	seconds DOUBLE NOT NULL, 
	error TEXT, 
	provenance JSON, 
	started_at DOUBLE, 
	finished_at DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "bandsweep_runs" VALUES('r183bf3bdf2fd6539609cf50','{}',0,'test','done',NULL,'{"accuracy": 0.0}',2,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79890325474539446832e+09,1.79890325475853562358e+09);
INSERT INTO "bandsweep_runs" VALUES('ra0ff3e7b90588704ae0870e','{}',1,'test','done',NULL,'{"accuracy": 0.3333333333333333}',2,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79890325476004505158e+09,1.79890325476023983956e+09);
INSERT INTO "bandsweep_runs" VALUES('ra704d3419f209791713cc53','{"x": 1}',1000000,'validation','done',NULL,'{"accuracy": 1.3333333333333333}',2,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79890325476042056088e+09,1.79890325476052069658e+09);
INSERT INTO "bandsweep_runs" VALUES('rd28d666a6d05fb9ab90a68d','{"x": 2}',1000000,'validation','done',NULL,'{"accuracy": 2.3333333333333335}',2,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79890325476065397261e+09,1.79890325476073312761e+09);
INSERT INTO "bandsweep_runs" VALUES('r073c5374e0064405a060aff','{"x": 2}',1,'test','done',NULL,'{"accuracy": 2.3333333333333335}',2,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79890325476799678807e+09,1.79890325476807785027e+09);
INSERT INTO "bandsweep_runs" VALUES('raa911d874cbadfd9c7c0bff','{"x": 2}',0,'test','done',NULL,'{"accuracy": 2.0}',2,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79890325476763486859e+09,1.7989032547678110599e+09);
CREATE TABLE bandsweep_studies (
	name TEXT NOT NULL, 
	source JSON NOT NULL, 
	state TEXT NOT NULL, 
	driver TEXT, 
	precision TEXT, 
	slots INTEGER, 
	error TEXT, 
	submitted_at DOUBLE, 
	PRIMARY KEY (name)
);
INSERT INTO "bandsweep_studies" VALUES('s','{"text": "name: s\ntrainer: json:loads\narms: {a: {}, b: {search: {x: [1, 2]}}}\nseeds: 2\n", "label": "study.yaml", "folder": "/lab", "overrides": [], "cwd": "/lab"}','done',NULL,NULL,NULL,NULL,NULL);
CREATE TABLE bandsweep_trials (
	search TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	point JSON NOT NULL, 
	PRIMARY KEY (search, number)
);
CREATE TABLE bandsweep_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT bandsweep_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "bandsweep_version" VALUES('0001');
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'s / a (test)');
INSERT INTO "studies" VALUES(2,'s / b (validation)');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MAXIMIZE',1,0);
INSERT INTO "study_directions" VALUES(2,'MAXIMIZE',2,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'bandsweep_study','"s"');
INSERT INTO "study_user_attributes" VALUES(2,2,'bandsweep_study','"s"');
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_intermediate_values" VALUES(1,1,1,0.1,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(2,1,2,0.0,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(3,2,1,0.1,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(4,2,2,3.33333333333333314829e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(5,3,1,0.1,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(6,3,2,1.33333333333333325931e+00,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(7,4,1,0.1,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(8,4,2,2.33333333333333348136e+00,'FINITE');
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'seed',0.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 0, "high": 1}}');
INSERT INTO "trial_params" VALUES(2,2,'seed',1.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 0, "high": 1}}');
INSERT INTO "trial_params" VALUES(3,3,'x',1.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 1, "high": 2}}');
INSERT INTO "trial_params" VALUES(4,4,'x',2.0,'{"name": "IntDistribution", "attributes": {"log": false, "step": 1, "low": 1, "high": 2}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_system_attributes" VALUES(1,1,'bandsweep','"raf1ccd8976eca5ac3f92083"');
INSERT INTO "trial_system_attributes" VALUES(2,2,'bandsweep','"r2ffc20501f4e56ab585d72a"');
INSERT INTO "trial_system_attributes" VALUES(3,3,'bandsweep','"rdff2b2c3c6c563502310f24"');
INSERT INTO "trial_system_attributes" VALUES(4,4,'bandsweep','"r0cd175e2299c27af6d29339"');
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'run_id','"r183bf3bdf2fd6539609cf50"');
INSERT INTO "trial_user_attributes" VALUES(2,1,'seed','0');
INSERT INTO "trial_user_attributes" VALUES(3,1,'state','"done"');
INSERT INTO "trial_user_attributes" VALUES(4,2,'run_id','"ra0ff3e7b90588704ae0870e"');
INSERT INTO "trial_user_attributes" VALUES(5,2,'seed','1');
INSERT INTO "trial_user_attributes" VALUES(6,2,'state','"done"');
INSERT INTO "trial_user_attributes" VALUES(7,3,'run_id','"ra704d3419f209791713cc53"');
INSERT INTO "trial_user_attributes" VALUES(8,3,'seed','1000000');
INSERT INTO "trial_user_attributes" VALUES(9,3,'state','"done"');
INSERT INTO "trial_user_attributes" VALUES(10,4,'run_id','"rd28d666a6d05fb9ab90a68d"');
INSERT INTO "trial_user_attributes" VALUES(11,4,'seed','1000000');
INSERT INTO "trial_user_attributes" VALUES(12,4,'state','"done"');
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,0.0,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,3.33333333333333314829e-01,'FINITE');
INSERT INTO "trial_values" VALUES(3,3,0,1.33333333333333325931e+00,'FINITE');
INSERT INTO "trial_values" VALUES(4,4,0,2.33333333333333348136e+00,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-02 15:20:54.745394','2027-01-02 15:20:54.758536');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-02 15:20:54.760045','2027-01-02 15:20:54.760240');
INSERT INTO "trials" VALUES(3,0,2,'COMPLETE','2027-01-02 15:20:54.760421','2027-01-02 15:20:54.760521');
INSERT INTO "trials" VALUES(4,1,2,'COMPLETE','2027-01-02 15:20:54.760654','2027-01-02 15:20:54.760733');
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
CREATE INDEX ix_bandsweep_links_run ON bandsweep_links (run);
CREATE INDEX ix_bandsweep_runs_driver ON bandsweep_runs (driver);
COMMIT;
