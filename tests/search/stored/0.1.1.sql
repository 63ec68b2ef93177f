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
INSERT INTO "bandsweep_epochs" VALUES('r15aceaa06bb9ec3c9dec09f',1,'{"accuracy": 92.74}');
INSERT INTO "bandsweep_epochs" VALUES('r26a7cd64050c529f4bfaeff',1,'{"accuracy": 91.0}');
INSERT INTO "bandsweep_epochs" VALUES('r326a4635b6ba11e10208e44',1,'{"accuracy": 91.8}');
INSERT INTO "bandsweep_epochs" VALUES('r3f2e9ebfe77cdb4febf0bcd',1,'{"accuracy": 91.69}');
INSERT INTO "bandsweep_epochs" VALUES('r40a745d5fc96be606e38c83',1,'{"accuracy": 93.68}');
INSERT INTO "bandsweep_epochs" VALUES('r4101c08390c53c7ae602d5c',1,'{"accuracy": 90.9}');
INSERT INTO "bandsweep_epochs" VALUES('r5bd25debe6c93f37810d002',1,'{"accuracy": 91.77}');
INSERT INTO "bandsweep_epochs" VALUES('r5dcca1bd204a020c0616352',1,'{"ttm": 1.0}');
INSERT INTO "bandsweep_epochs" VALUES('r5eb91f7e9fcec607bc89c11',1,'{"accuracy": 91.65}');
INSERT INTO "bandsweep_epochs" VALUES('r624402466c0d93e28562f86',1,'{"ttm": 1.0}');
INSERT INTO "bandsweep_epochs" VALUES('r6dab44e8083d6d5379d5fb8',1,'{"accuracy": 92.74}');
INSERT INTO "bandsweep_epochs" VALUES('r70081eed2deeb7daba2b087',1,'{"accuracy": 92.74}');
INSERT INTO "bandsweep_epochs" VALUES('r715d111eadfe3b2fcb36e77',1,'{"ttm": 1.0}');
INSERT INTO "bandsweep_epochs" VALUES('r76a5f346c7dc26caa47e180',1,'{"ttm": 1.0}');
INSERT INTO "bandsweep_epochs" VALUES('r8913e74a4ae6a9d2fbd9452',1,'{"accuracy": 93.68}');
INSERT INTO "bandsweep_epochs" VALUES('r8951e12bf09a3c55706e366',1,'{"accuracy": 91.8}');
INSERT INTO "bandsweep_epochs" VALUES('r8dfce7b35950002161d3af0',1,'{"accuracy": 90.9}');
INSERT INTO "bandsweep_epochs" VALUES('r99692d01ba3635f5175f806',1,'{"accuracy": 92.74}');
INSERT INTO "bandsweep_epochs" VALUES('rb28868637bc31e05bca2ddb',1,'{"accuracy": 91.8}');
INSERT INTO "bandsweep_epochs" VALUES('rb8bcec81262ad2769e266a8',1,'{"accuracy": 91.8}');
INSERT INTO "bandsweep_epochs" VALUES('rc65e07fb757ec3bfca50f25',1,'{"accuracy": 90.88}');
INSERT INTO "bandsweep_epochs" VALUES('rcc18685c0435531dc5ceb78',1,'{"accuracy": 93.68}');
INSERT INTO "bandsweep_epochs" VALUES('rcdc94a55f4f8d102a855eb5',1,'{"accuracy": 93.68}');
INSERT INTO "bandsweep_epochs" VALUES('rcf8f6c94f4a548ef9d5dac4',1,'{"accuracy": 92.64}');
INSERT INTO "bandsweep_epochs" VALUES('rd1b9c8534f4c8da274fc69f',1,'{"accuracy": 92.76}');
INSERT INTO "bandsweep_epochs" VALUES('rdb9e67d743878bb5a919dcc',1,'{"ttm": 1.0}');
INSERT INTO "bandsweep_epochs" VALUES('rdc9e15a278e90f3a80a75e6',1,'{"ttm": 1.0}');
INSERT INTO "bandsweep_epochs" VALUES('rdee0da9f2b791ad65e1f32f',1,'{"accuracy": 90.84}');
INSERT INTO "bandsweep_epochs" VALUES('re4967cc5e30792afd6c6874',1,'{"accuracy": 91.88}');
INSERT INTO "bandsweep_epochs" VALUES('reb09dabcc70ffebba8fbb5a',1,'{"accuracy": 92.64}');
INSERT INTO "bandsweep_epochs" VALUES('reb53b351cf41abc5d3b1d0a',1,'{"accuracy": 91.77}');
INSERT INTO "bandsweep_epochs" VALUES('rf784843947b46cc9d313d2b',1,'{"accuracy": 91.0}');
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
INSERT INTO "bandsweep_links" VALUES('s',0,'r26a7cd64050c529f4bfaeff',0,'confirm','{}',1);
INSERT INTO "bandsweep_links" VALUES('s',0,'re4967cc5e30792afd6c6874',1,'confirm','{}',1);
INSERT INTO "bandsweep_links" VALUES('s',4,'rf784843947b46cc9d313d2b',0,'confirm','{}',1);
INSERT INTO "bandsweep_links" VALUES('s',4,'rd1b9c8534f4c8da274fc69f',1,'confirm','{}',1);
INSERT INTO "bandsweep_links" VALUES('s',1,'reb53b351cf41abc5d3b1d0a',0,'search','{"optimizer": "sgd", "lr": 0.08978}',1);
INSERT INTO "bandsweep_links" VALUES('s',1,'rdee0da9f2b791ad65e1f32f',1,'search','{"optimizer": "adam", "lr": 0.00392}',1);
INSERT INTO "bandsweep_links" VALUES('s',1,'r8dfce7b35950002161d3af0',2,'confirm','{"optimizer": "sgd", "lr": 0.08978}',1);
INSERT INTO "bandsweep_links" VALUES('s',1,'r5bd25debe6c93f37810d002',3,'confirm','{"optimizer": "sgd", "lr": 0.08978}',1);
INSERT INTO "bandsweep_links" VALUES('s',1,'r715d111eadfe3b2fcb36e77',4,'timing','{"optimizer": "sgd", "lr": 0.08978}',1);
INSERT INTO "bandsweep_links" VALUES('s',2,'r15aceaa06bb9ec3c9dec09f',0,'search','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',2,'rc65e07fb757ec3bfca50f25',1,'search','{"optimizer": "adam", "lr": 0.0078}',1);
INSERT INTO "bandsweep_links" VALUES('s',2,'r326a4635b6ba11e10208e44',2,'confirm','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',2,'r70081eed2deeb7daba2b087',3,'confirm','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',2,'rdc9e15a278e90f3a80a75e6',4,'timing','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',3,'r6dab44e8083d6d5379d5fb8',0,'search','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',3,'rc65e07fb757ec3bfca50f25',1,'search','{"optimizer": "adam", "lr": 0.0078}',1);
INSERT INTO "bandsweep_links" VALUES('s',3,'rb28868637bc31e05bca2ddb',2,'confirm','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',3,'r99692d01ba3635f5175f806',3,'confirm','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',3,'r624402466c0d93e28562f86',4,'timing','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',5,'reb09dabcc70ffebba8fbb5a',0,'search','{"optimizer": "sgd", "lr": 0.08978}',1);
INSERT INTO "bandsweep_links" VALUES('s',5,'r5eb91f7e9fcec607bc89c11',1,'search','{"optimizer": "adam", "lr": 0.00392}',1);
INSERT INTO "bandsweep_links" VALUES('s',5,'r4101c08390c53c7ae602d5c',2,'confirm','{"optimizer": "sgd", "lr": 0.08978}',1);
INSERT INTO "bandsweep_links" VALUES('s',5,'rcf8f6c94f4a548ef9d5dac4',3,'confirm','{"optimizer": "sgd", "lr": 0.08978}',1);
INSERT INTO "bandsweep_links" VALUES('s',5,'r76a5f346c7dc26caa47e180',4,'timing','{"optimizer": "sgd", "lr": 0.08978}',1);
INSERT INTO "bandsweep_links" VALUES('s',6,'rcc18685c0435531dc5ceb78',0,'search','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',6,'r3f2e9ebfe77cdb4febf0bcd',1,'search','{"optimizer": "adam", "lr": 0.0078}',1);
INSERT INTO "bandsweep_links" VALUES('s',6,'r8951e12bf09a3c55706e366',2,'confirm','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',6,'rcdc94a55f4f8d102a855eb5',3,'confirm','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',6,'r5dcca1bd204a020c0616352',4,'timing','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',7,'r8913e74a4ae6a9d2fbd9452',0,'search','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',7,'r3f2e9ebfe77cdb4febf0bcd',1,'search','{"optimizer": "adam", "lr": 0.0078}',1);
INSERT INTO "bandsweep_links" VALUES('s',7,'rb8bcec81262ad2769e266a8',2,'confirm','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',7,'r40a745d5fc96be606e38c83',3,'confirm','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_links" VALUES('s',7,'rdb9e67d743878bb5a919dcc',4,'timing','{"optimizer": "sgd", "lr": 0.1796}',1);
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
INSERT INTO "bandsweep_rows" VALUES('s',0,'rb5664ae888c38781807917b','{"arm": "baseline", "title": "baseline, width=8", "is_reference": true, "across": {"width": 8}, "ablate": {}, "space": {}, "settings": {"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1, "momentum": 0.5, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}, "trainer": null, "metric": "accuracy", "direction": "maximize", "sampler": "grid", "pruner": null, "search_runs": 0, "seeds": 2}','{}',1);
INSERT INTO "bandsweep_rows" VALUES('s',1,'r66e17660fd7a1bea1919953','{"arm": "tuned", "title": "tuned, width=8", "is_reference": false, "across": {"width": 8}, "ablate": {}, "space": {"optimizer": ["adam", "sgd"], "lr": {"low": 0.001, "high": 0.1, "log": false, "whole": false}}, "settings": {"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}, "trainer": null, "metric": "accuracy", "direction": "maximize", "sampler": "auto", "pruner": null, "search_runs": 2, "seeds": 2}','{"optimizer": "sgd", "lr": 0.08978}',1);
INSERT INTO "bandsweep_rows" VALUES('s',2,'rc6216280ac0185b7b362686','{"arm": "shared", "title": "shared, width=8, momentum=0", "is_reference": false, "across": {"width": 8}, "ablate": {"momentum": 0.0}, "space": {"optimizer": ["adam", "sgd"], "lr": {"low": 0.002, "high": 0.2, "log": false, "whole": false}}, "settings": {"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}, "trainer": null, "metric": "accuracy", "direction": "maximize", "sampler": "auto", "pruner": null, "search_runs": 2, "seeds": 2}','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_rows" VALUES('s',3,'rc6216280ac0185b7b362686','{"arm": "shared", "title": "shared, width=8, momentum=0.99", "is_reference": false, "across": {"width": 8}, "ablate": {"momentum": 0.99}, "space": {"optimizer": ["adam", "sgd"], "lr": {"low": 0.002, "high": 0.2, "log": false, "whole": false}}, "settings": {"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}, "trainer": null, "metric": "accuracy", "direction": "maximize", "sampler": "auto", "pruner": null, "search_runs": 2, "seeds": 2}','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_rows" VALUES('s',4,'r443934f6a39fb60509939fd','{"arm": "baseline", "title": "baseline, width=16", "is_reference": true, "across": {"width": 16}, "ablate": {}, "space": {}, "settings": {"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1, "momentum": 0.5, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}, "trainer": null, "metric": "accuracy", "direction": "maximize", "sampler": "grid", "pruner": null, "search_runs": 0, "seeds": 2}','{}',1);
INSERT INTO "bandsweep_rows" VALUES('s',5,'rdf59178f13c315503aa84b3','{"arm": "tuned", "title": "tuned, width=16", "is_reference": false, "across": {"width": 16}, "ablate": {}, "space": {"optimizer": ["adam", "sgd"], "lr": {"low": 0.001, "high": 0.1, "log": false, "whole": false}}, "settings": {"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}, "trainer": null, "metric": "accuracy", "direction": "maximize", "sampler": "auto", "pruner": null, "search_runs": 2, "seeds": 2}','{"optimizer": "sgd", "lr": 0.08978}',1);
INSERT INTO "bandsweep_rows" VALUES('s',6,'r7fd4b7ecf3a34329cc46026','{"arm": "shared", "title": "shared, width=16, momentum=0", "is_reference": false, "across": {"width": 16}, "ablate": {"momentum": 0.0}, "space": {"optimizer": ["adam", "sgd"], "lr": {"low": 0.002, "high": 0.2, "log": false, "whole": false}}, "settings": {"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}, "trainer": null, "metric": "accuracy", "direction": "maximize", "sampler": "auto", "pruner": null, "search_runs": 2, "seeds": 2}','{"optimizer": "sgd", "lr": 0.1796}',1);
INSERT INTO "bandsweep_rows" VALUES('s',7,'r7fd4b7ecf3a34329cc46026','{"arm": "shared", "title": "shared, width=16, momentum=0.99", "is_reference": false, "across": {"width": 16}, "ablate": {"momentum": 0.99}, "space": {"optimizer": ["adam", "sgd"], "lr": {"low": 0.002, "high": 0.2, "log": false, "whole": false}}, "settings": {"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}, "trainer": null, "metric": "accuracy", "direction": "maximize", "sampler": "auto", "pruner": null, "search_runs": 2, "seeds": 2}','{"optimizer": "sgd", "lr": 0.1796}',1);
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
INSERT INTO "bandsweep_runs" VALUES('r26a7cd64050c529f4bfaeff','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1, "momentum": 0.5, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',0,'test','done',NULL,'{"accuracy": 91.0}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487874586319927e+09,1.79907487874644088747e+09);
INSERT INTO "bandsweep_runs" VALUES('rd1b9c8534f4c8da274fc69f','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1, "momentum": 0.5, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1,'test','done',NULL,'{"accuracy": 92.76}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487874803638464e+09,1.79907487874812483785e+09);
INSERT INTO "bandsweep_runs" VALUES('re4967cc5e30792afd6c6874','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1, "momentum": 0.5, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1,'test','done',NULL,'{"accuracy": 91.88}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487874747371676e+09,1.79907487874761605264e+09);
INSERT INTO "bandsweep_runs" VALUES('rf784843947b46cc9d313d2b','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1, "momentum": 0.5, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',0,'test','done',NULL,'{"accuracy": 91.0}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487874780058862e+09,1.79907487874789237978e+09);
INSERT INTO "bandsweep_runs" VALUES('reb53b351cf41abc5d3b1d0a','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.08978, "momentum": 0.5, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1000000,'validation','done',NULL,'{"accuracy": 91.77}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.7990748787601175308e+09,1.79907487876029229161e+09);
INSERT INTO "bandsweep_runs" VALUES('rdee0da9f2b791ad65e1f32f','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "adam", "lr": 0.00392, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1000000,'validation','done',NULL,'{"accuracy": 90.84}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487876438188555e+09,1.79907487876453351977e+09);
INSERT INTO "bandsweep_runs" VALUES('r5bd25debe6c93f37810d002','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.08978, "momentum": 0.5, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1,'test','done',NULL,'{"accuracy": 91.77}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487876742982861e+09,1.79907487876752424232e+09);
INSERT INTO "bandsweep_runs" VALUES('r8dfce7b35950002161d3af0','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.08978, "momentum": 0.5, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',0,'test','done',NULL,'{"accuracy": 90.9}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487876700329784e+09,1.79907487876714062688e+09);
INSERT INTO "bandsweep_runs" VALUES('r715d111eadfe3b2fcb36e77','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.08978, "momentum": 0.5, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',0,'timing','done',NULL,'{"ttm": 1.0}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487876767301559e+09,1.79907487876774811741e+09);
INSERT INTO "bandsweep_runs" VALUES('r15aceaa06bb9ec3c9dec09f','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.0, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1000000,'validation','done',NULL,'{"accuracy": 92.74}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.7990748787710084915e+09,1.79907487877113914489e+09);
INSERT INTO "bandsweep_runs" VALUES('rc65e07fb757ec3bfca50f25','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "adam", "lr": 0.0078, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1000000,'validation','done',NULL,'{"accuracy": 90.88}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487877403068541e+09,1.79907487877416634555e+09);
INSERT INTO "bandsweep_runs" VALUES('r326a4635b6ba11e10208e44','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.0, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',0,'test','done',NULL,'{"accuracy": 91.8}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487877633094782e+09,1.7990748787764549256e+09);
INSERT INTO "bandsweep_runs" VALUES('r70081eed2deeb7daba2b087','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.0, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1,'test','done',NULL,'{"accuracy": 92.74}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.7990748787766327858e+09,1.79907487877670955655e+09);
INSERT INTO "bandsweep_runs" VALUES('rdc9e15a278e90f3a80a75e6','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.0, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',0,'timing','done',NULL,'{"ttm": 1.0}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487877684307093e+09,1.79907487877691197393e+09);
INSERT INTO "bandsweep_runs" VALUES('r6dab44e8083d6d5379d5fb8','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.99, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1000000,'validation','done',NULL,'{"accuracy": 92.74}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487878174448016e+09,1.7990748787818801403e+09);
INSERT INTO "bandsweep_runs" VALUES('r99692d01ba3635f5175f806','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.99, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1,'test','done',NULL,'{"accuracy": 92.74}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487878642415998e+09,1.79907487878650403025e+09);
INSERT INTO "bandsweep_runs" VALUES('rb28868637bc31e05bca2ddb','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.99, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',0,'test','done',NULL,'{"accuracy": 91.8}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487878610301019e+09,1.7990748787862305641e+09);
INSERT INTO "bandsweep_runs" VALUES('r624402466c0d93e28562f86','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 8, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.99, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',0,'timing','done',NULL,'{"ttm": 1.0}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487878664350505e+09,1.79907487878671407694e+09);
INSERT INTO "bandsweep_runs" VALUES('reb09dabcc70ffebba8fbb5a','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.08978, "momentum": 0.5, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1000000,'validation','done',NULL,'{"accuracy": 92.64}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487879004025464e+09,1.79907487879016757007e+09);
INSERT INTO "bandsweep_runs" VALUES('r5eb91f7e9fcec607bc89c11','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "adam", "lr": 0.00392, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1000000,'validation','done',NULL,'{"accuracy": 91.65}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487879276800158e+09,1.79907487879289555545e+09);
INSERT INTO "bandsweep_runs" VALUES('r4101c08390c53c7ae602d5c','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.08978, "momentum": 0.5, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',0,'test','done',NULL,'{"accuracy": 90.9}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487879464769364e+09,1.79907487879477310174e+09);
INSERT INTO "bandsweep_runs" VALUES('rcf8f6c94f4a548ef9d5dac4','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.08978, "momentum": 0.5, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1,'test','done',NULL,'{"accuracy": 92.64}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487879497313501e+09,1.79907487879506874082e+09);
INSERT INTO "bandsweep_runs" VALUES('r76a5f346c7dc26caa47e180','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.08978, "momentum": 0.5, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',0,'timing','done',NULL,'{"ttm": 1.0}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487879527664179e+09,1.79907487879536890978e+09);
INSERT INTO "bandsweep_runs" VALUES('rcc18685c0435531dc5ceb78','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.0, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1000000,'validation','done',NULL,'{"accuracy": 93.68}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487879860186578e+09,1.79907487879874014849e+09);
INSERT INTO "bandsweep_runs" VALUES('r3f2e9ebfe77cdb4febf0bcd','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "adam", "lr": 0.0078, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1000000,'validation','done',NULL,'{"accuracy": 91.69}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487880134201048e+09,1.79907487880146741863e+09);
INSERT INTO "bandsweep_runs" VALUES('r8951e12bf09a3c55706e366','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.0, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',0,'test','done',NULL,'{"accuracy": 91.8}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487880331683162e+09,1.79907487880345797531e+09);
INSERT INTO "bandsweep_runs" VALUES('rcdc94a55f4f8d102a855eb5','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.0, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1,'test','done',NULL,'{"accuracy": 93.68}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487880363440519e+09,1.79907487880371379845e+09);
INSERT INTO "bandsweep_runs" VALUES('r5dcca1bd204a020c0616352','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.0, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',0,'timing','done',NULL,'{"ttm": 1.0}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487880385065079e+09,1.7990748788039269447e+09);
INSERT INTO "bandsweep_runs" VALUES('r8913e74a4ae6a9d2fbd9452','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.99, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1000000,'validation','done',NULL,'{"accuracy": 93.68}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487880706119538e+09,1.79907487880717515942e+09);
INSERT INTO "bandsweep_runs" VALUES('r40a745d5fc96be606e38c83','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.99, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',1,'test','done',NULL,'{"accuracy": 93.68}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487881097269055e+09,1.79907487881104946134e+09);
INSERT INTO "bandsweep_runs" VALUES('rb8bcec81262ad2769e266a8','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.99, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',0,'test','done',NULL,'{"accuracy": 91.8}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.79907487881069540975e+09,1.79907487881080627436e+09);
INSERT INTO "bandsweep_runs" VALUES('rdb9e67d743878bb5a919dcc','{"dataset": "digits", "validation_fraction": 0.1, "image_size": 16, "model": "resnet18", "width": 16, "stem": "cifar", "weights": "none", "method": "none", "recipe": "cifar10", "epochs": 1, "batch_size": 128, "optimizer": "sgd", "lr": 0.1796, "momentum": 0.99, "weight_decay": 0.0001, "schedule": "step", "milestones": [], "lr_drop": 0.1, "warmup_steps": 0, "crop": "pad", "crop_padding": 2, "flip": false, "normalize": "data", "precision": "float32", "channels_last": true, "compile": false, "checkpoint_seconds": 60.0}',0,'timing','done',NULL,'{"ttm": 1.0}',1,1.0,NULL,'{"host": "simulated", "device": "simulated", "versions": {}}',1.7990748788111848831e+09,1.79907487881133198743e+09);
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
INSERT INTO "bandsweep_studies" VALUES('s','{"text": "name: s\nbase: {epochs: 1, momentum: 0.5}\nacross: {width: [8, 16]}\narms:\n  baseline: {}\n  tuned:\n    search: {optimizer: [adam, sgd], lr: {low: 0.001, high: 0.1}}\n  shared:\n    ablate: {momentum: [0, 0.99]}\n    search: {optimizer: [adam, sgd], lr: {low: 0.002, high: 0.2}}\nbudget: 2\nseeds: 2\n", "label": "study.yaml", "folder": "/", "overrides": [], "cwd": "/", "submitted_at": null}','done',NULL,'float32',NULL,NULL,NULL);
CREATE TABLE bandsweep_trials (
	search TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	point JSON NOT NULL, 
	PRIMARY KEY (search, number)
);
INSERT INTO "bandsweep_trials" VALUES('r66e17660fd7a1bea1919953',0,'{"optimizer": "sgd", "lr": 0.08978}');
INSERT INTO "bandsweep_trials" VALUES('r66e17660fd7a1bea1919953',1,'{"optimizer": "adam", "lr": 0.00392}');
INSERT INTO "bandsweep_trials" VALUES('rc6216280ac0185b7b362686',0,'{"optimizer": "sgd", "lr": 0.1796}');
INSERT INTO "bandsweep_trials" VALUES('rc6216280ac0185b7b362686',1,'{"optimizer": "adam", "lr": 0.0078}');
INSERT INTO "bandsweep_trials" VALUES('rdf59178f13c315503aa84b3',0,'{"optimizer": "sgd", "lr": 0.08978}');
INSERT INTO "bandsweep_trials" VALUES('rdf59178f13c315503aa84b3',1,'{"optimizer": "adam", "lr": 0.00392}');
INSERT INTO "bandsweep_trials" VALUES('r7fd4b7ecf3a34329cc46026',0,'{"optimizer": "sgd", "lr": 0.1796}');
INSERT INTO "bandsweep_trials" VALUES('r7fd4b7ecf3a34329cc46026',1,'{"optimizer": "adam", "lr": 0.0078}');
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
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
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
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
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
